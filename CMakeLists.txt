cmake_minimum_required(VERSION 3.25)
project(genvk VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A compute-only Vulkan driver for Intel Gen graphics")

include(CTest)
include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(folder hardware gen_ir spirv_frontend codegen icd simulator layers tools examples benchmarks)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

include(cmake/install.cmake)
