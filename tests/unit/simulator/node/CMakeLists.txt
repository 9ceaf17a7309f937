pkg_check_modules(NODE_TEST_DRM REQUIRED IMPORTED_TARGET libdrm_intel)
genvk_test(node_test gensim_eu PkgConfig::NODE_TEST_DRM)
set(streamer ${PROJECT_SOURCE_DIR}/simulator/command_streamer/rules)
target_sources(node_test PRIVATE ${streamer}/hazards.cpp ${streamer}/sequence_rules.cpp
               ${streamer}/texture_formats.cpp)
set(node ${PROJECT_SOURCE_DIR}/simulator/node)
target_sources(node_test PRIVATE ${node}/ioctls/placement.cpp ${node}/device/storage.cpp
               ${node}/device/part.cpp)
target_compile_definitions(node_test PRIVATE GENSIM="$<TARGET_FILE:gensim>")
add_dependencies(node_test gensim)
