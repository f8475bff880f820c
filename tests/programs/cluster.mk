# What the tests of launchers and shared disks run.

$(PROGRAMS)/rank: tests/programs/rank.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) $(MPI_FLAGS) -lmpi -lcuda

$(PROGRAMS)/libremote_disk.so: tests/programs/remote_disk.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC $< -o $@

MPI_FLAGS = $(addprefix -isystem ,$(shell mpicc --showme:incdirs))
TEST_PROGRAMS += $(PROGRAMS)/rank $(PROGRAMS)/libremote_disk.so
