belljar_layer(sandbox USES watch)
set_source_files_properties(doctor.cpp PROPERTIES
  COMPILE_DEFINITIONS BELLJAR_DATA_DIR="${CMAKE_INSTALL_FULL_DATADIR}/belljar")
