genvk_test(gen_ir_tests genvk_gen_ir genvk_codegen)
target_sources(gen_ir_tests PRIVATE random/pipeline_test.cpp random/random_shader.cpp)
target_sources(gen_ir_tests PRIVATE traffic/loops_test.cpp traffic/port_test.cpp)
# The random shaders spend their time in the interpreter.
set_source_files_properties(interpreter.cpp PROPERTIES COMPILE_OPTIONS -O1)
