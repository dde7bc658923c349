tutti_layer(calibrate SOURCES calibrate.cpp fit.cpp platform_file.cpp readings.cpp screening.cpp
            USES cli)
optimise_for_size(tutti_calibrate)
