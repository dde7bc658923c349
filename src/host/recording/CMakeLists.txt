tutti_layer(host_recording SOURCES call_kind.cpp recorder.cpp sheet_writer.cpp
            USES platform host_bootstrap)
