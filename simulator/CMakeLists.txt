add_subdirectory(eu)
add_subdirectory(timing)

add_library(gensim_settings OBJECT node/device/part.cpp node/device/settings.cpp)
target_link_libraries(gensim_settings PUBLIC genvk_hardware)

# The library that gensim preloads. It needs only libdrm's headers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS node/*.cpp command_streamer/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(part|settings)\\.cpp$")
add_library(gensim_library MODULE ${sources})
set_target_properties(gensim_library PROPERTIES OUTPUT_NAME gensim)
target_include_directories(gensim_library SYSTEM PRIVATE ${libdrm_INCLUDE_DIRS})
target_link_libraries(gensim_library PRIVATE
                      gensim_timing gensim_settings PkgConfig::xxhash Threads::Threads)
target_link_options(gensim_library PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/node/symbols.map)

add_executable(gensim program/file_tree.cpp program/main.cpp)
target_link_libraries(gensim PRIVATE gensim_settings CLI11::CLI11)
# It only parses options, and compiles three times faster unoptimized.
target_compile_options(gensim PRIVATE -O0)
add_dependencies(gensim gensim_library)
