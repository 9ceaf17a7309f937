# A copy of the driver whose compiler can be given a wrong trait. It links the driver's own objects,
# and is never installed.
add_library(wrong_traits_icd MODULE wrong_traits.cpp $<TARGET_OBJECTS:genvk_icd>)
add_dependencies(wrong_traits_icd genvk_icd)
get_target_property(libraries genvk_icd LINK_LIBRARIES)
get_target_property(options genvk_icd LINK_OPTIONS)
target_link_libraries(wrong_traits_icd PRIVATE ${libraries})

# The mangled name of codegen::compile. If its parameters change, the link fails until this does.
set(compile _ZN5genvk7codegen7compileENS_2ir6ShaderERKNS_2hw3GpuERKNS0_7OptionsE)
target_compile_definitions(wrong_traits_icd PRIVATE COMPILE_SYMBOL="${compile}")
target_link_options(wrong_traits_icd PRIVATE ${options} LINKER:--wrap=${compile})

set(folder ${PROJECT_BINARY_DIR}/tests/wrong_traits)
set_target_properties(wrong_traits_icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
file(GENERATE OUTPUT ${folder}/icd.json CONTENT [[{
  "file_format_version": "1.0.0",
  "ICD": {"library_path": "$<TARGET_FILE:wrong_traits_icd>", "api_version": "1.3.0"}
}
]])
