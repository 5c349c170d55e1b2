# What `cmake --install` puts in place, and the Debian package of the same files.
install(TARGETS trailhub DESTINATION bin)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/trailhub)
install(DIRECTORY docs DESTINATION share/doc/trailhub)
install(FILES deploy/trailhub.yaml deploy/prometheus/alerts.yaml DESTINATION share/doc/trailhub/examples)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME trailhub.conf)
install(FILES deploy/systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME trailhub.conf)
install(CODE "set(built [[$<TARGET_FILE:trailhub>]])
              set(source [[${PROJECT_SOURCE_DIR}]])
              set(made [[${PROJECT_BINARY_DIR}/made]])")
install(SCRIPT cmake/install_made.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
# So that the units name the program where it will be, and not where it is packed.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "trailhub maintainers <maintainers@trailhub.invalid>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "PostgreSQL replication hub that routes rows to sites by rule")
set(CPACK_PACKAGE_DESCRIPTION
    "trailhub keeps regional or per-store replicas, each with exactly the rows\n"
    "that a rule assigns to it. It reads the source through one replication\n"
    "slot, and carries the changes over TLS to any number of sites. A site can\n"
    "have PostgreSQL, SQLite, MariaDB, MySQL or Oracle.")
string(CONCAT CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "systemd-standalone-sysusers | systemd-sysusers, systemd-standalone-tmpfiles | systemd-tmpfiles")
# The ODBC driver for MariaDB and MySQL, which is loaded at run time. Debian has none for Oracle.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "odbc-mariadb")
# librdkafka has every other SASL mechanism built in.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libsasl2-modules-gssapi-mit, sqlite3")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
    list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/${script})
endforeach()
include(CPack)
