# What the tests of Python sites load.

$(PROGRAMS)/libframework.so: tests/programs/framework.c | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -fno-optimize-sibling-calls -shared -fPIC -lcuda

$(PROGRAMS)/embedder: tests/programs/embedder.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -lcuda

TEST_PROGRAMS += $(PROGRAMS)/libframework.so $(PROGRAMS)/embedder
