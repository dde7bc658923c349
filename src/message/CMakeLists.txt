tutti_layer(message
  SOURCES barrier_order.cpp buffered_sends.cpp deferral.cpp endpoint.cpp exchange.cpp matcher.cpp
          partitioned.cpp payload.cpp peer.cpp progress.cpp receiver.cpp request.cpp sender.cpp
  USES shm datatype)
