def build(request):
    request.adapter.write_bytes(request.text.upper().encode())
