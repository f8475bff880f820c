# The benchmarks. scripts/bench.py runs them.

BENCH := $(BUILD)/tests/bench

$(BENCH)/streams: tests/bench/streams.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -lcuda

$(BENCH)/race_pass: tests/bench/race_pass.c $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Isrc $^ $(TOOL_LIBS) -o $@
