tutti_layer(host_recording
            SOURCES call_kind.cpp profiler.cpp recorder.cpp sheet_writer.cpp spool.cpp stopwatch.cpp
            USES platform replay host_bootstrap)
