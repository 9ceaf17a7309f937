find_package(GTest REQUIRED)
include(GoogleTest)

set(GENVK_CASES ${PROJECT_SOURCE_DIR}/../shared/cases CACHE PATH
    "Folder of outside test cases; the suites that need it skip when it is missing")

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
