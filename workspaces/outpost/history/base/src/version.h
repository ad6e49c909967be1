#ifndef VERSION_H
#define VERSION_H

#define OUTPOST_VERSION "0.9"

#endif
