tutti_layer(diagnosis SOURCES inquest.cpp picture.cpp rank_set.cpp stuck.cpp wording.cpp
            USES platform)
