HOST_RACE_PROGRAMS := $(addprefix $(PROGRAMS)/,host_races host_signals)
$(HOST_RACE_PROGRAMS): $(PROGRAMS)/%: tests/programs/%.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -lcuda

TEST_PROGRAMS += $(HOST_RACE_PROGRAMS)
