tutti_layer(message
  SOURCES barrier_order.cpp buffered_sends.cpp cancellation.cpp crated.cpp credit.cpp deferral.cpp
          endpoint.cpp endpoints.cpp exchange.cpp inbox.cpp locks.cpp matcher.cpp partitioned.cpp
          peer.cpp progress.cpp receiver.cpp receiver_rendezvous.cpp request.cpp sender.cpp
          sender_packets.cpp serving.cpp siblings.cpp takeover.cpp
  USES transport)
