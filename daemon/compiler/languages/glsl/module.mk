# Debian's shared libshaderc leaves glslang undefined, and glslang comes only as archives.
WORKER_LIBS += -Wl,--start-group -lshaderc_combined -lglslang -lMachineIndependent -lGenericCodeGen \
	-lOGLCompiler -lOSDependent -lSPIRV -lSPIRV-Tools-opt -lSPIRV-Tools -Wl,--end-group

# glslc's name for shaderc_limit_max_lights is MaxLights.
SHADER_OBJ := $(BUILD)/obj/daemon/compiler/languages/glsl
$(SHADER_OBJ)/limits.inc: daemon/compiler/languages/glsl/module.mk | packages-present
	$(call say,GEN) sed -En -e '/^ *shaderc_limit(_\w+),$$/ { s//\1/; h; s/_(.)/\u\1/g; G' \
		-e 's/(.*)\n(.*)/{ "\1", shaderc_limit\2 },/p }' /usr/include/shaderc/shaderc.h >$@
$(SHADER_OBJ)/shader_limits.c.%: CPPFLAGS += -iquote $(SHADER_OBJ)
$(SHADER_OBJ)/shader_limits.c.o $(SHADER_OBJ)/shader_limits.c.tidy: $(SHADER_OBJ)/limits.inc
