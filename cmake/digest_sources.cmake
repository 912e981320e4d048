# Writes OUTPUT, a C file with a digest of the files that LIST names, which are relative to ROOT.

file(STRINGS "${LIST}" files)
foreach(file IN LISTS files)
    file(SHA256 "${ROOT}/${file}" digest)
    string(APPEND digests "${file} ${digest}\n")
endforeach()
string(SHA256 digest "${digests}")
file(WRITE "${OUTPUT}" "const char aotc_source_digest[] = \"${digest}\";\n")
