# Runs while installing, when the prefix is known: makes the files that are not plain copies.
cmake_policy(VERSION 3.25)
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
cmake_path(APPEND prefix bin/trailhub OUTPUT_VARIABLE program)
file(MAKE_DIRECTORY ${made})

function(install_unit name words description)
    string(REPLACE " " "-" role "${words}")
    if(words MATCHES "^(run|hub)$")
        set(reload "ExecReload=${program} reload\n")
    endif()
    configure_file(${source}/deploy/systemd/unit.service.in ${made}/${name}.service)
    file(INSTALL ${made}/${name}.service DESTINATION ${prefix}/lib/systemd/system)
    return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

install_unit(trailhub run "trailhub: the hub, and every ingest, capture and spoke")
install_unit(trailhub-hub hub "trailhub hub")
install_unit(trailhub-ingest@ "ingest %i" "trailhub ingest %i")
install_unit(trailhub-capture@ "capture %i" "trailhub capture %i")
install_unit(trailhub-spoke@ "spoke %i" "trailhub spoke %i")

execute_process(COMMAND ${built} --man-page COMMAND gzip -9n OUTPUT_FILE ${made}/trailhub.1.gz
                COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL ${made}/trailhub.1.gz DESTINATION ${prefix}/share/man/man1)
execute_process(COMMAND ${built} --bash-completion OUTPUT_FILE ${made}/trailhub COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL ${made}/trailhub DESTINATION ${prefix}/share/bash-completion/completions)
execute_process(COMMAND gzip -9nc ${source}/CHANGELOG.md OUTPUT_FILE ${made}/changelog.gz COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL ${made}/changelog.gz DESTINATION ${prefix}/share/doc/trailhub)
