# Prints an Empire mailbox as text, which empdump does not do. Each message has a binary header that holds its time.
use strict;
use warnings;

open my $mailbox, '<:raw', $ARGV[0] or die "$ARGV[0]: $!\n";
while (my $size = read $mailbox, my $header, 16) {
    $size == 16 or die "$ARGV[0]: a header is cut short\n";
    my ($sender, $type, $continued, $length, $time) = unpack 'C C c x L q', $header;
    read($mailbox, my $text, $length) == $length or die "$ARGV[0]: a message is cut short\n";
    print "type $type, from $sender, continued $continued, ", scalar gmtime $time, "\n$text\n";
}
