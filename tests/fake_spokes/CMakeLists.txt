# In every build, so that it lies beside whichever binary is tested or measured.
add_executable(fake_spokes client.c main.c replica.c)
target_link_libraries(fake_spokes trail)
