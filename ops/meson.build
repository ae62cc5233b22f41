core_sources += files('arguments.cpp')
