genvk_library(genvk_support fmt::fmt)
