winnow_library(winnow_protocol winnow_base winnow_build_id PkgConfig::msgpack)
target_include_directories(winnow_protocol PUBLIC .. include)
