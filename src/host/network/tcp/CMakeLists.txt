target_sources(tutti_host PRIVATE connector.cpp reader.cpp receiving.cpp send_queue.cpp socket.cpp
                                  stall.cpp thread.cpp transport.cpp)
