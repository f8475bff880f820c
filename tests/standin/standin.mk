# The stand-ins for NVIDIA's libraries. Needs CC, CFLAGS, LDFLAGS, BUILD and CUDA_INCLUDE.

STANDIN_OUT := $(BUILD)/tests/standin
STANDIN_OBJ := $(BUILD)/obj/tests/standin
STANDIN_LIBS := $(addprefix $(STANDIN_OUT)/,libcuda.so.1 libcuda.so)

# Version scripts choose the exports. Some entry points have no prototype in any header.
STANDIN_COMPILE = $(CC) $(CFLAGS) -D_GNU_SOURCE -isystem $(CUDA_INCLUDE) -pthread -fPIC -fvisibility=default \
	-Wno-missing-prototypes -MMD -MP -c $< -o $@
# NVIDIA's libraries also stay loaded for good, and call themselves directly.
STANDIN_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F),-Bsymbolic,-z,nodelete \
	-Wl,--version-script=$(filter %.map,$^) $(filter-out %.map,$^) -o $@

standin_objects = $(patsubst tests/standin/%.c,$(STANDIN_OBJ)/%.o,$(wildcard tests/standin/$(1)/*.c))

$(STANDIN_OBJ)/%.o: tests/standin/%.c
	@mkdir -p $(@D)
	$(STANDIN_COMPILE)

# cuGetProcAddress counts the exports through the old style of hash table.
$(STANDIN_OUT)/libcuda.so.1: $(call standin_objects,driver) tests/standin/driver/exports.map
	@mkdir -p $(@D)
	$(STANDIN_LINK) -Wl,--hash-style=both

$(STANDIN_OUT)/libcuda.so: $(STANDIN_OUT)/libcuda.so.1
	ln -sf $(<F) $@

-include $(wildcard $(STANDIN_OBJ)/*.d $(STANDIN_OBJ)/*/*.d)
