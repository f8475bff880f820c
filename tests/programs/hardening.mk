# What the tests of threads, failures and sanitized programs run.

$(PROGRAMS)/crowd: tests/programs/crowd.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -lcuda

$(PROGRAMS)/process-address $(PROGRAMS)/process-thread: $(PROGRAMS)/process-%: tests/programs/process.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -fno-sanitize=all -fsanitize=$* -lcuda

$(PROGRAMS)/libfailing.so: tests/programs/failing.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC $< -o $@

TEST_PROGRAMS += $(addprefix $(PROGRAMS)/,crowd process-address process-thread libfailing.so)
