/* What the server and the client agree on. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

/* Each line from the server starts with one of these. The client answers a prompt with one line. */
enum { LINE_TEXT = 'T', LINE_PROMPT = 'P', LINE_SECRET = 'S', LINE_GOODBYE = 'Q' };

#define MAX_LINE 200
#define MAX_PORT 65535

#endif
