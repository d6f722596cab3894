//! The one door to syn's parser.
