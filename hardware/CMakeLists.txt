genvk_library(genvk_hardware fmt::fmt)
