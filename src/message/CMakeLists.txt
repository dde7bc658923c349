tutti_layer(message
  SOURCES buffered_sends.cpp endpoint.cpp exchange.cpp matcher.cpp partitioned.cpp payload.cpp peer.cpp
          progress.cpp receiver.cpp request.cpp sender.cpp
  USES shm datatype)
