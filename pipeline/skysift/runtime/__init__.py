"""What makes four stages one program: processes, sockets and the frame ring."""
