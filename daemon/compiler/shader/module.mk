# Debian's shared libshaderc leaves glslang undefined, and glslang comes only as archives.
WORKER_LIBS += -Wl,--start-group -lshaderc_combined -lglslang -lMachineIndependent -lGenericCodeGen \
	-lOGLCompiler -lOSDependent -lSPIRV -lSPIRV-Tools-opt -lSPIRV-Tools -Wl,--end-group
