pkg_check_modules(NODE_TEST_DRM REQUIRED IMPORTED_TARGET libdrm_intel)
genvk_test(node_test genvk_hardware PkgConfig::NODE_TEST_DRM)
target_compile_definitions(node_test PRIVATE GENSIM="$<TARGET_FILE:gensim>")
add_dependencies(node_test gensim)
