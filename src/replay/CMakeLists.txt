tutti_layer(replay USES base SOURCES event.cpp file.cpp notes.cpp numbers.cpp stream.cpp)
