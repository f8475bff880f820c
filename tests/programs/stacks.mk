# Frames are laid out differently with and without a frame pointer.

$(PROGRAMS)/stacks-omit $(PROGRAMS)/stacks-no-omit: $(PROGRAMS)/stacks-%: tests/programs/stacks.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -fno-sanitize=undefined -f$*-frame-pointer -lcuda

TEST_PROGRAMS += $(PROGRAMS)/stacks-omit $(PROGRAMS)/stacks-no-omit
