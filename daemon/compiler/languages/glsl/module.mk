NEEDED_LIBRARIES += shaderc
# Where glslang has a file for pkg-config, it is packaged apart, and shaderc may leave it undefined.
SHADERC := $(if $(call has_libraries,shaderc_combined glslang spirv),shaderc_combined glslang spirv,shaderc)
WORKER_LIBS += -Wl,--start-group $(call libs,$(SHADERC)) -Wl,--end-group

# glslc's name for shaderc_limit_max_lights is MaxLights.
SHADER_OBJ := $(BUILD)/obj/daemon/compiler/languages/glsl
$(SHADER_OBJ)/limits.inc: daemon/compiler/languages/glsl/module.mk | packages-present
	$(call say,GEN) sed -En -e '/^ *shaderc_limit(_\w+),$$/ { s//\1/; h; s/_(.)/\u\1/g; G' \
		-e 's/(.*)\n(.*)/{ "\1", shaderc_limit\2 },/p }' $(call library_variable,shaderc,includedir)/shaderc/shaderc.h >$@
$(SHADER_OBJ)/shader_limits.c.%: CPPFLAGS += -iquote $(SHADER_OBJ)
$(SHADER_OBJ)/shader_limits.c.o $(SHADER_OBJ)/shader_limits.c.tidy: $(SHADER_OBJ)/limits.inc
