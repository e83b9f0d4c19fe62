# Tests of the public interface. They run on the device named by LASSOGRID_TEST_DEVICE.
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(inside_tests test_conjugate.c test_workers.c test_routes.c test_selection_steps.c
  test_subset_steps.c test_teams.c test_handover.c test_host_algebra.c)
foreach(name IN LISTS inside_tests ITEMS test_family_published.c)
  list(FILTER sources EXCLUDE REGEX /${name})
endforeach()
add_library(library_test_objects OBJECT ${sources})
if(TARGET lassogrid_io) # which reads that test's data
  target_sources(library_test_objects PRIVATE test_family_published.c)
  target_link_libraries(library_test_objects PUBLIC lassogrid_io)
endif()
target_link_libraries(library_test_objects PUBLIC
  lassogrid_library PkgConfig::CRITERION Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(library_tests)
target_link_libraries(library_tests PRIVATE library_test_objects)
set_target_properties(library_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME library_cpu COMMAND library_tests)

if(TARGET lassogrid_shim)
  add_executable(shim_library_tests)
  target_link_libraries(shim_library_tests PRIVATE library_test_objects)
  add_dependencies(shim_library_tests lassogrid_shim_folder)
  set_target_properties(shim_library_tests PROPERTIES BUILD_RPATH $ORIGIN
    OUTPUT_NAME library_tests RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/shim)
  if(LASSOGRID_SANITIZE) # the suites that reach the GPU's host code in ways of their own
    set(some --filter "@(calls|cv|narrow|ridge_routes|sparse|stream|targets)/*")
  endif()
  add_test(NAME library_shim COMMAND shim_library_tests ${some})
  set_tests_properties(library_shim PROPERTIES ENVIRONMENT LASSOGRID_TEST_DEVICE=cuda)
endif()

# Tests that reach inside.
add_executable(core_tests brute_force.c data.c descent.c family_fits.c fits.c losses.c measures.c
  referee.c selection.c ${inside_tests})
target_link_libraries(core_tests PRIVATE lassogrid_core PkgConfig::CRITERION)
target_link_options(core_tests PRIVATE
  LINKER:--wrap=lg_cpu_open,--wrap=lg_iterate_on_data,--wrap=posix_memalign,--wrap=realloc
  LINKER:--wrap=lg_least_to_leave_sweep,--wrap=lg_leave_sweep,--wrap=lg_descent_allowance
  LINKER:--wrap=lg_most_factor_work,--wrap=lg_most_basis_work,--wrap=lg_factored_nanoseconds
  LINKER:--wrap=lg_most_sweep_seconds,--wrap=lg_solve_factored,--wrap=lg_apply_sparse_factor
  LINKER:--wrap=lg_condensed_nanoseconds,--wrap=lg_solve_condensed,--wrap=lg_choose_route
  LINKER:--wrap=lg_descends_first,--wrap=lg_plan_round
  LINKER:--wrap=openblas_get_parallel,--wrap=openblas_get_num_threads
  LINKER:--wrap=openblas_set_num_threads,--wrap=lg_descend_model)
set_target_properties(core_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME library_core COMMAND core_tests)

# scripts/test unpacks Debian's serial OpenBLAS here.
file(GLOB serial ${PROJECT_BINARY_DIR}/serial-openblas/usr/lib/*/openblas-serial)
if(serial)
  add_test(NAME serial_openblas COMMAND library_tests --filter "callers/ranks*")
  set_tests_properties(serial_openblas PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${serial})
else()
  message(STATUS "No serial-openblas in the build folder: its test is left out")
endif()

add_test(NAME linking COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-linking ${PROJECT_BINARY_DIR})
