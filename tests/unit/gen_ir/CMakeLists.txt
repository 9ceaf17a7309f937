genvk_test(gen_ir_tests genvk_gen_ir genvk_codegen)
target_sources(gen_ir_tests PRIVATE random/pipeline_test.cpp random/random_shader.cpp)
# The random shaders spend their time in the interpreter.
set_source_files_properties(interpreter.cpp PROPERTIES COMPILE_OPTIONS -O1)
