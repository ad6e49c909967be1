# A new frigate joins the fleet, and a cargo ship is loaded and sails.
build/ship.gr
ship/load.gr
ship/name.gr
ship/navigate.gr
ship/list.gr
ship/cargo.gr
