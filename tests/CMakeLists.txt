pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(WINNOW_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest and msgpack")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE libwinnow winnow_daemon PkgConfig::cmocka)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME unit/${name} COMMAND ${name})
endforeach()

# e2e/ needs only Debian's packages; real/ fetches real programs and the peers.
foreach(suite e2e real)
    file(GLOB scripts CONFIGURE_DEPENDS ${suite}/test_*.py)
    foreach(script IN LISTS scripts)
        get_filename_component(name ${script} NAME_WE)
        add_test(NAME ${suite}/${name} COMMAND ${WINNOW_PYTHON} -m pytest -q -p no:cacheprovider ${script})
        set_tests_properties(${suite}/${name} PROPERTIES
            LABELS ${suite}
            TIMEOUT 1800
            ENVIRONMENT "WINNOW_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
    endforeach()
endforeach()

# The tests in which threads meet most, for a build with ThreadSanitizer.
set_property(TEST e2e/test_daemon e2e/test_service_cache e2e/test_service_load e2e/test_shake_scaling
             APPEND PROPERTY LABELS threads)

# Only a build with clang's fuzzer among its sanitizers can link these. The linters see them in any.
add_executable(fuzz_protocol EXCLUDE_FROM_ALL fuzz/fuzz_protocol.c)
add_executable(fuzz_engine EXCLUDE_FROM_ALL fuzz/fuzz_engine.c fuzz/archive.c fuzz/repair.c)
foreach(fuzzer fuzz_protocol fuzz_engine)
    target_link_libraries(${fuzzer} PRIVATE winnow_daemon)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
