winnow_library(winnow_dex winnow_flow winnow_rules PkgConfig::libdeflate PkgConfig::libcrypto)
