# One set of tests, linked twice: beside the real CUDA module and beside the shim.
add_library(backend_test_objects OBJECT
  blocks.c designs.c fixture.c main.c sweeps.c
  test_agreement.c test_algebra.c test_certify.c test_design.c test_elements.c test_families.c
  test_fista.c test_moves.c test_penalties.c test_sparse.c)
# Whole sweeps go through the shared library; the static one adds the private entry points.
target_link_libraries(backend_test_objects PUBLIC
  lassogrid_library lassogrid_core lassogrid_headers PkgConfig::CRITERION ${CMAKE_DL_LIBS} m)

add_executable(backend_tests)
target_link_libraries(backend_tests PRIVATE backend_test_objects)
set_target_properties(backend_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

function(add_backend_test name program filter)
  add_test(NAME backend_${name} COMMAND ${program} --filter ${filter})
  set_tests_properties(backend_${name} PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

set(operations "algebra|certify|design|elements|families|fista|moves|penalties|sparse")
add_backend_test(cpu backend_tests "@(${operations})/*" LASSOGRID_TEST_DEVICE=cpu)
if(NOT TARGET lassogrid_shim)
  return()
endif()

set(on_cuda "@(${operations}|agreement|resampling|resident|sharing)/*" LASSOGRID_TEST_DEVICE=cuda)
target_sources(backend_test_objects PRIVATE on_card.c resampled.c test_resampling.c test_resident.c
  test_sharing.c)
target_include_directories(backend_test_objects SYSTEM PUBLIC
  $<TARGET_PROPERTY:lassogrid_cuda_host,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>)
add_dependencies(backend_tests lassogrid_cuda)
add_backend_test(gpu backend_tests ${on_cuda})
set_tests_properties(backend_gpu PROPERTIES SKIP_RETURN_CODE 77)

add_executable(shim_backend_tests counted.c test_batches.c test_budgets.c test_choice.c
  test_faults.c test_traffic.c)
target_link_libraries(shim_backend_tests PRIVATE backend_test_objects)
add_dependencies(shim_backend_tests lassogrid_shim_folder)
set_target_properties(shim_backend_tests PROPERTIES
  BUILD_RPATH $ORIGIN OUTPUT_NAME backend_tests RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/shim)

add_backend_test(shim_forward shim_backend_tests ${on_cuda})
add_backend_test(shim_reverse shim_backend_tests ${on_cuda} LASSOGRID_SHIM_REVERSE=1)
add_backend_test(shim_eager shim_backend_tests "design/*"
  LASSOGRID_TEST_DEVICE=cuda LASSOGRID_SHIM_EAGER=1)
# A card so small that the tests' matrices cross the bus, and are multiplied, in many parts.
add_backend_test(shim_small_card shim_backend_tests "@(${operations}|resident)/*"
  LASSOGRID_TEST_DEVICE=cuda LASSOGRID_SHIM_CLAIMED_MEMORY=1000000)
add_backend_test(shim_budgets shim_backend_tests "@(batches|budgets|choice|faults|traffic)/*"
  LASSOGRID_TEST_DEVICE=cuda)
add_test(NAME backend_shim_barriers
  COMMAND ${CMAKE_COMMAND} -DTESTS=$<TARGET_FILE:shim_backend_tests>
    -DKERNELS=${PROJECT_SOURCE_DIR}/kernels/cuda -P ${CMAKE_CURRENT_SOURCE_DIR}/barriers.cmake)
if(NOT DEFINED CACHE{CMAKE_CUDA_ARCHITECTURES}) # which would be the user's own choice
  add_test(NAME backend_architectures
    COMMAND ${CMAKE_COMMAND} -DMODULE=$<TARGET_FILE:lassogrid_cuda> -DNVCC=${CMAKE_CUDA_COMPILER}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/architectures.cmake)
endif()
