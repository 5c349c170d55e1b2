# In every build, so that it lies beside whichever binary is tested or measured.
add_executable(swarm client.c main.c replica.c)
target_link_libraries(swarm trail)
