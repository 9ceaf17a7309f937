add_library(genvk_iga STATIC iga/iga.cpp)
target_link_libraries(genvk_iga PUBLIC genvk_hardware PRIVATE GTest::gtest)

genvk_test(hardware_test genvk_iga)
