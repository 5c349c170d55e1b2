# Writes the file INPUT as a C string named after it (tables.sql becomes TABLES_SQL) into the header OUTPUT.
get_filename_component(name ${INPUT} NAME)
string(MAKE_C_IDENTIFIER ${name} name)
string(TOUPPER ${name} name)
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
file(WRITE ${OUTPUT} "static const char ${name}[] = \"${escaped}\";\n")
