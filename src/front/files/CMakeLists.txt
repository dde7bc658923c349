# target_sources(tutti_front PRIVATE ...)
