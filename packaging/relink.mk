# Links cuaudit and libcuaudit.so again from their objects, with the static libraries that the compiler finds.
# To use a build of your own of one: make LDFLAGS=-L/folder/with/libdw.a

all: cuaudit libcuaudit.so

cuaudit: cuaudit.o
	$(CC) $(LDFLAGS) $< $(TOOL_LIBS) -o $@

libcuaudit.so: libcuaudit.o
	$(CC) $(LDFLAGS) $(SHIM_FLAGS) -Wl,--version-script=versions.map $< $(SHIM_LIBS) -o $@
