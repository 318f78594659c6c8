winnow_library(winnow_base PkgConfig::libcrypto)
target_include_directories(winnow_base PUBLIC .. PRIVATE ${libxxhash_INCLUDE_DIRS})
