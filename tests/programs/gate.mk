# What the tests of the gate run.

$(PROGRAMS)/pipeline: tests/programs/pipeline.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -O0 -lcuda

$(PROGRAMS)/google_suite: tests/programs/google_suite.cc | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -g $(CUDA_FLAGS) $< $(WITH_STANDIN) -lgtest_main -lgtest -lcuda -pthread -o $@

TEST_PROGRAMS += $(PROGRAMS)/pipeline $(PROGRAMS)/google_suite
