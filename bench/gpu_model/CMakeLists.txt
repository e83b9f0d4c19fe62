find_package(OpenMP REQUIRED COMPONENTS C)

add_executable(gpu_model clock.c main.c meter.c ${PROJECT_SOURCE_DIR}/src/cli/problem/simulation.c)
target_link_libraries(gpu_model PRIVATE lassogrid_core lassogrid_io)
foreach(name lg_claim_task lg_open_another lg_open_backend lg_run lg_with_crew)
  target_link_options(gpu_model PRIVATE LINKER:--wrap=${name})
endforeach()

# For gpu-check. It finds the CUDA module beside the library.
add_executable(on_card on_card.c ${PROJECT_SOURCE_DIR}/src/cli/problem/simulation.c
  ${PROJECT_SOURCE_DIR}/src/base/quota.c)
target_link_libraries(on_card PRIVATE lassogrid_io OpenMP::OpenMP_C ${CMAKE_DL_LIBS} m)
set_target_properties(gpu_model on_card PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
